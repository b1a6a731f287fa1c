"""The names of the files that define a study directory."""

STUDY_FILE = "study.toml"
MANIFEST_FILE = "listing.npz"
RUNS_DIRECTORY = "runs"
MAPS_DIRECTORY = "imported-maps"
"""The directory of the scenario files that a benchmark imports."""

# These are in the directory of each run.
RESULT_FILE = "result.npz"
ERROR_FILE = "error.txt"
TRACEBACK_FILE = "traceback.txt"
