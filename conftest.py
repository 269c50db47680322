import os

# nbval's kernels inherit this, so that no progress bar lands in the outputs that it compares.
os.environ["TQDM_DISABLE"] = "1"
