"""Online reinforcement learning in tabular MDPs that change over time.

The public interface is listed in `__init__.pyi`. Each name is imported on first use, so that a
program loads only what it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
