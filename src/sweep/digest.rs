//! A hash that is the same on every machine and in every release. Settings' seeds and saved sweeps depend on it.

/// FNV-1a over words of 64 bits, with SplitMix64's mixing after each so that high bits reach low ones.
#[derive(Clone, Copy)]
pub struct Digest(u64);

impl Digest {
    pub const EMPTY: Self = Self(0xcbf2_9ce4_8422_2325);

    #[must_use]
    pub fn word(self, word: u64) -> Self {
        let mixed = (self.0 ^ word).wrapping_mul(0x0100_0000_01b3);
        let mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(mixed ^ (mixed >> 31))
    }

    /// Every NaN counts as the same.
    #[must_use]
    pub fn numbers(self, numbers: &[f64]) -> Self {
        let bits = numbers.iter().map(|number| if number.is_nan() { u64::MAX } else { number.to_bits() });
        bits.fold(self.word(numbers.len() as u64), Self::word)
    }

    #[must_use]
    pub fn text(self, text: &str) -> Self {
        text.bytes().map(u64::from).fold(self.word(text.len() as u64), Self::word)
    }

    #[must_use]
    pub fn texts(self, texts: &[String]) -> Self {
        texts.iter().fold(self.word(texts.len() as u64), |digest, text| digest.text(text))
    }

    pub fn finish(self) -> u64 {
        self.0
    }

    /// A short seed is easy to copy, and exact in every reader of JSON.
    pub fn seed(self) -> u64 {
        self.0 >> 32
    }
}
