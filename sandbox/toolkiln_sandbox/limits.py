"""Fixed limits on what goes into and comes out of a run."""

KB = 1024
MB = 1024 * KB

SOURCE_BYTES = 256 * KB
DEPENDENCIES = 100
INPUT_BYTES = 8 * MB
RESULT_BYTES = 8 * MB
FILES = 50
FILES_BYTES = 10 * MB
NESTING = 64
OUTPUT_KEPT_BYTES = 64 * KB
OUTPUT_BYTES = 16 * MB
SCRATCH_BYTES = 128 * MB
SCRATCH_FILES = 10_000
THREADS = 128
OPEN_FILES = 256
# The tool's process holds both ends of a relayed connection.
OPEN_FILES_IF_RELAYED = 2 * OPEN_FILES
CONNECTIONS = 1_000
RELAYED_BYTES = 128 * MB
PARCEL_BYTES = 64 * MB
PARCEL_FILES = 10_000
STATE_BYTES = 1 * MB
NESTED_CALLS = 200
CLOCK_READINGS = 10_000

TOO_MANY_FILES = f"The result's files went past the limit of {FILES} files or {FILES_BYTES // MB} MB. Return less."
SCRATCH_FULL = (
    f"The tool went past the scratch folder's limit of {SCRATCH_BYTES // MB} MB or {SCRATCH_FILES:,} files. "
    "Write less, or delete files as it goes."
)


def out_of_memory(memory_mb: int) -> str:
    return (
        f"The tool went past its memory limit of {memory_mb} MB. Use less, or raise `memory_mb` under [tool.toolkiln]."
    )
