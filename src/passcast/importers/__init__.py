"""From other systems' exports to a course, and from a course to ProgSnap2.

`sources` finds the exports, and a module of `formats` reads each into an `Extract`. `pipeline` then
joins the extracts with the course as it stands, and gives an account.
"""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
