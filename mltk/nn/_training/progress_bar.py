"""The progress bar."""

from tqdm import tqdm


class ProgressBar(tqdm):
    """A bar without tqdm's monitor thread, which starts even for a hidden bar and never ends."""

    monitor_interval = 0
