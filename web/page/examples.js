// The menu of examples. A folder has model.stan, data.csv and settings.json, and the rest fills the form's fields.

export const EXAMPLES = {
  "Example: parallel lines": {
    folder: "examples/parallel_lines",
    vary: "intercept_scale = log:0.1:10:5",
    bands: "line ~ x_grid, points y ~ x | group",
  },
  "Example: collinear predictors": {
    folder: "examples/collinear",
    bind: "X = A..E",
    vary: "coef_scale = log:0.01:10:16",
  },
  "Example: yield curve stress": {
    folder: "examples/yield_pca",
    bind: "yields = 1..30",
    labels: "K = level, slope, curvature",
    missing: "nan",
    vary: "first_year = 1977, 1987, 1997, 2007",
  },
  "Start your own": {},
};
