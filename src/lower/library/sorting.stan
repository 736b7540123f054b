// Sorting, ranks and quantiles.

// A stable merge sort, from the bottom up.
array[] int sort_indices_asc(vector x) {
  int n = size(x);
  array[n] int order;
  for (i in 1:n) order[i] = i;
  int width = 1;
  while (width < n) {
    array[n] int runs = order;
    for (pair in 0:((n - 1) %/% (2 * width))) {
      int first = 2 * width * pair + 1;
      int middle = min(first + width - 1, n);
      int last = min(middle + width, n);
      int left = first;
      int right = middle + 1;
      for (i in first:last) {
        int from_right = right <= last && (left > middle || x[runs[right]] < x[runs[left]]);
        order[i] = runs[from_right ? right : left];
        right += from_right;
        left += 1 - from_right;
      }
    }
    width *= 2;
  }
  return order;
}

array[] int sort_indices_desc(vector x) {
  return sort_indices_asc(-x);
}

vector sort_asc(vector x) {
  check_not_nan(x);
  return x[sort_indices_asc(x)];
}

vector sort_desc(vector x) {
  return reverse(sort_asc(x));
}

array[] int sort_asc(array[] int x) {
  return x[sort_indices_asc(x)];
}

array[] int sort_desc(array[] int x) {
  return reverse(sort_asc(x));
}

int rank(vector x, int position) {
  int smaller = 0;
  for (i in 1:size(x)) smaller += x[i] < x[position];
  return smaller;
}

// Definition 7 of Hyndman and Fan (1996).
array[] real quantile(vector x, array[] real p) {
  check_not_empty(x);
  check_probability(p);
  vector[size(x)] sorted = sort_asc(x);
  array[size(p)] real quantiles;
  for (i in 1:size(p)) {
    real position = (size(x) - 1) * p[i];
    int below = truncated(position);
    real share = position - below;
    quantiles[i] = (1 - share) * sorted[below + 1] + scaled(share, sorted[min(below + 2, size(x))]);
  }
  return quantiles;
}

real quantile(vector x, real p) {
  return quantile(x, {p})[1];
}
