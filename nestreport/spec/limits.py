"""Sizes past which input is refused before anything large is allocated."""

FORMULA_CHARACTERS = 1_000_000
FORMULA_NESTING = 100
BASIS_COLUMNS = 1_000  # of one poly(), spline or cut()
DESIGN_COLUMNS = 100_000
DESIGN_CELLS = 2_000_000_000  # rows times columns: 16 GB
CLASSES = 100
CLASS_COEFFICIENTS = 2_000  # of one multinomial or ordinal fit, whose Hessian is held whole
PERMUTED_PREDICTORS = 500
CANDIDATES = 100_000
FOLDS = 5_000  # splits that a scheme makes of one set of rows
SPLITS = 1_000_000  # outer and inner together
STUDY_BYTES = 4_000_000
RECORD_BYTES = 200_000_000  # of record.json
IMPUTATIONS = 200
IMPUTED_COLUMNS = 300  # of the chained equations, counting each label of a factor
IMPUTED_LABELS = 50  # of one column in them
RISK_TIMES = 20
LEVELS = 9  # of prediction intervals
