"""A progress bar that leaves the rest of the process as it was."""

from tqdm.std import TqdmDefaultWriteLock, tqdm


class EpochBar(tqdm):
    """A bar without tqdm's monitor thread and process lock, which even a hidden bar would create.

    The thread never ends. The lock fixes the start method of `multiprocessing`, so that a later
    ``set_start_method`` raises.
    """

    monitor_interval = 0


EpochBar.set_lock(TqdmDefaultWriteLock.th_lock)  # the thread lock that all tqdm bars share
