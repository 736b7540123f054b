//! The buffers that hold an ensemble's chains. They come in batches, each as large as one binding allows.

use std::ops::Range;

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::device::{Device, Readback};
use super::layout::{CHAIN_WORDS, Chain, Vector, widen};
use super::plan::{CHUNK, NEEDS, Tile};
use crate::backend::Metric;
use crate::error::Result;

/// The chains that one of the host's threads converts at a time.
const CONVERTED_CHAINS: usize = 128;

pub struct Chains {
    pub count: usize,
    /// The workgroups that each chain has: one, or else the empty band and those that share its rows.
    pub bands: usize,
    pub batches: Vec<Batch>,
    pub metric: Metric,
    pub metric_buffer: wgpu::Buffer,
    /// The directions that each metric in the buffer has room for, in eights.
    pub chunks: usize,
    /// The vectors that come back after a trajectory, one after another in `proposals`.
    pub returned: &'static [Vector],
    /// The host's copies, which save it a round trip to the device in every iteration.
    pub positions: Copied,
    pub proposals: Copied,
    dimension: usize,
    /// The chains of a workgroup. The last is filled out with chains that stay at the centre.
    lanes: usize,
}

pub struct Batch {
    pub groups: Range<usize>,
    pub report: wgpu::Buffer,
    pub state: wgpu::Buffer,
    /// The words of one vector of all its chains.
    pub vector_words: usize,
}

/// One vector of every chain, in whitened coordinates: the words of each batch, as the device lays them out.
pub type Copied = Vec<Vec<u32>>;

/// What the kernels reported of all the batches.
pub struct Report {
    pub chains: Vec<Chain>,
    /// The largest sizes that did not fit.
    pub needs: [u32; NEEDS],
}

impl Chains {
    /// Chains at these positions, with gradients of zero.
    pub async fn new(
        device: &Device,
        tile: Tile,
        bands: usize,
        metric: &Metric,
        positions: &DMatrix<f64>,
    ) -> Result<Self> {
        let ((dimension, count), chunks) = (positions.shape(), metric.stretch.len().div_ceil(CHUNK));
        let metric_words = metric_words(metric, dimension.next_multiple_of(tile.slices as usize));
        let chains = Self::empty(device, tile, bands, dimension, count, metric_words.len()).await?;
        device.write(&chains.metric_buffer, 0, &metric_words);
        let (mut whitened, mut vector) = (positions.clone(), vec![0; chains.groups() * chains.lanes * dimension]);
        metric.whiten(&mut whitened);
        for (chain, position) in whitened.column_iter().enumerate() {
            for (word, &coordinate) in words_of(chain, chains.lanes, dimension).zip(&position) {
                vector[word] = (coordinate as f32).to_bits();
            }
        }
        chains.upload(device, Vector::Position, &vector);
        let copied: Copied = vector.chunks(chains.batches[0].vector_words.max(1)).map(<[u32]>::to_vec).collect();
        Ok(Self { metric: metric.clone(), chunks, positions: copied.clone(), proposals: copied, ..chains })
    }

    /// Buffers of zeros.
    pub async fn empty(
        device: &Device,
        tile: Tile,
        bands: usize,
        dimension: usize,
        count: usize,
        metric_words: usize,
    ) -> Result<Self> {
        let lanes = tile.chains as usize;
        let (groups, words) = (count.div_ceil(lanes).max(1), device.limits().binding_words());
        let band_copies = if bands > 1 { bands } else { 0 };
        let (vectors, record_words) = (Vector::ALL.len() + band_copies, (1 + band_copies) * CHAIN_WORDS);
        let most_chains = (words / (vectors * dimension).max(1)).min(words.saturating_sub(NEEDS) / record_words);
        let most_groups = (most_chains / lanes).max(1);
        let mut batches = Vec::new();
        for groups in (0..groups).step_by(most_groups).map(|first| first..groups.min(first + most_groups)) {
            let vector_words = groups.len() * lanes * dimension;
            let report = device.storage(NEEDS + groups.len() * lanes * record_words).await?;
            let state = device.storage(vectors * vector_words).await?;
            batches.push(Batch { groups, report, state, vector_words });
        }
        let (metric, metric_buffer) = (Metric::identity(0), device.storage(metric_words).await?);
        let (chunks, returned, positions, proposals) = (0, &[Vector::Proposal], Vec::new(), Vec::new());
        Ok(Self {
            count,
            bands,
            batches,
            metric,
            metric_buffer,
            chunks,
            returned,
            positions,
            proposals,
            dimension,
            lanes,
        })
    }

    /// Writes a vector of every chain, given as the words of one batch after another.
    pub fn upload(&self, device: &Device, vector: Vector, words: &[u32]) {
        for Batch { groups, state, vector_words, .. } in &self.batches {
            let own = &words[groups.start * self.lanes * self.dimension..][..*vector_words];
            device.write(state, vector as usize * vector_words, own);
        }
    }

    pub fn groups(&self) -> usize {
        self.batches.last().map_or(0, |batch| batch.groups.end)
    }

    /// Gives each chain its orders, and clears what was reported before.
    pub fn order(&self, device: &Device, orders: impl Fn(usize) -> Chain) {
        for batch in &self.batches {
            let chains = batch.groups.start * self.lanes..batch.groups.end * self.lanes;
            let chains: Vec<_> =
                chains.map(|chain| if chain < self.count { orders(chain) } else { Chain::default() }).collect();
            device.write(&batch.report, 0, &[&[0; NEEDS], bytemuck::cast_slice::<_, u32>(&chains)].concat());
        }
    }

    /// What to read back: each batch's [`report`](Self::report), and then its part of each vector in turn.
    pub fn readbacks(&self, vectors: &[Vector]) -> Vec<Readback<'_>> {
        let reports = self.batches.iter().map(|batch| Readback {
            buffer: &batch.report,
            words: 0..NEEDS + batch.groups.len() * self.lanes * CHAIN_WORDS,
        });
        let vectors = vectors.iter().flat_map(|&vector| {
            self.batches.iter().map(move |Batch { state, vector_words, .. }| {
                let start = vector as usize * vector_words;
                Readback { buffer: state, words: start..start + vector_words }
            })
        });
        reports.chain(vectors).collect()
    }

    pub fn report(&self, contents: &[Vec<u32>]) -> Report {
        let mut report = Report { chains: Vec::new(), needs: [0; NEEDS] };
        for (needs, chains) in contents.iter().map(|words| words.split_at(NEEDS)) {
            report.needs.iter_mut().zip(needs).for_each(|(most, &need)| *most = need.max(*most));
            report.chains.extend(bytemuck::cast_slice::<_, Chain>(chains));
        }
        report.chains.truncate(self.count);
        report
    }

    /// Does to the host's copy of the positions what the verdicts will do on the device.
    pub fn accept(&mut self, accepted: &[bool]) {
        let lanes = self.lanes;
        for (batch, (positions, proposals)) in self.batches.iter().zip(self.positions.iter_mut().zip(&self.proposals)) {
            let group_words = (lanes * self.dimension).max(1);
            let groups = positions.chunks_mut(group_words).zip(proposals.chunks(group_words));
            for ((positions, proposals), verdicts) in groups.zip(accepted.chunks(lanes).skip(batch.groups.start)) {
                for (positions, proposals) in positions.chunks_mut(lanes).zip(proposals.chunks(lanes)) {
                    for ((position, &proposal), &accepted) in positions.iter_mut().zip(proposals).zip(verdicts) {
                        *position = if accepted { proposal } else { *position };
                    }
                }
            }
        }
    }

    /// One column for each of the wanted chains, taken out of whitened coordinates by `unwhiten`.
    pub fn columns(&self, vector: &Copied, wanted: &[usize], unwhiten: fn(&Metric, &mut DMatrix<f64>)) -> DMatrix<f64> {
        let Self { metric, dimension, lanes, .. } = self;
        let batch_chains = self.batches.first().map_or(1, |batch| batch.groups.len() * lanes);
        let mut values = vec![0.0; dimension * wanted.len()];
        let blocks = values.par_chunks_mut((CONVERTED_CHAINS * dimension).max(1));
        blocks.zip(wanted.par_chunks(CONVERTED_CHAINS)).for_each(|(values, chains)| {
            let mut block = DMatrix::zeros(*dimension, chains.len());
            for (column, chain) in block.as_mut_slice().chunks_mut(*dimension).zip(chains) {
                let batch = &vector[chain / batch_chains];
                for (value, word) in column.iter_mut().zip(words_of(chain % batch_chains, *lanes, *dimension)) {
                    *value = f32::from_bits(batch[word]).into();
                }
            }
            unwhiten(metric, &mut block);
            values.copy_from_slice(block.as_slice());
        });
        DMatrix::from_vec(*dimension, wanted.len(), values)
    }

    pub fn all(&self) -> Vec<usize> {
        (0..self.count).collect()
    }
}

/// Where a chain's coordinates are in a vector of its batch.
pub fn words_of(chain: usize, lanes: usize, dimension: usize) -> impl Iterator<Item = usize> {
    let first = chain / lanes * dimension * lanes + chain % lanes;
    (0..dimension).map(move |coordinate| first + coordinate * lanes)
}

/// The metric as `shaders/chains.wgsl` reads it, with the coordinates padded to `padded`.
pub fn metric_words(metric: &Metric, padded: usize) -> Vec<f32> {
    let mut words = Vec::new();
    for (&centre, &scale) in metric.centre.iter().zip(&metric.scale) {
        words.extend(widen(centre).into_iter().chain([scale as f32, 0.0]));
    }
    words.resize(4 * padded.max(1), 0.0);
    for chunk in (0..metric.stretch.len()).step_by(CHUNK).map(|first| first..first + CHUNK) {
        words.extend(chunk.clone().map(|r| metric.stretch.get(r).map_or(0.0, |stretch| (stretch - 1.0) as f32)));
        for i in 0..padded {
            words.extend(chunk.clone().map(|r| metric.directions.get((i, r)).map_or(0.0, |&part| part as f32)));
        }
    }
    words
}
