from ._estimator import LinearSVM as LinearSVM
from ._estimator import decode_pair_values as decode_pair_values
from ._estimator import warn_nonconvergence as warn_nonconvergence
