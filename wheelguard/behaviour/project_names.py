"""What a project's name says about the names that it makes importable."""

import functools
import re

# Supplied by the interpreter, or by Python 2, which a wheel may also support.
OTHER_PYTHONS = frozenset(
    """__main__ __builtin__ __pypy__ ConfigParser cPickle cStringIO httplib Queue StringIO test Tkinter
    urllib2 urlparse""".split()
)
# Well-known import names that cannot be read from the project's name.
_IMPORT_NAMES = {
    "attrs": ("attr",),
    "beautifulsoup4": ("bs4",),
    "djangorestframework": ("rest_framework",),
    "grpcio": ("grpc",),
    "legacy-cgi": ("cgi", "cgitb"),
    "matplotlib": ("mpl_toolkits", "pylab"),
    "opencv-python": ("cv2",),
    "opencv-python-headless": ("cv2",),
    "pillow": ("PIL",),
    "protobuf": ("google",),
    "pycryptodome": ("Crypto",),
    "pymongo": ("bson", "gridfs"),
    "pymupdf": ("fitz",),
    "pytest": ("_pytest", "py"),
    "pywin32": ("win32api", "win32con", "win32com", "win32file", "pywintypes", "pythoncom"),
    "scikit-image": ("skimage",),
    "scikit-learn": ("sklearn",),
    "setuptools": ("pkg_resources", "_distutils_hack", "distutils"),
}
_DECORATION = re.compile(r"^(?:python-|py-?|standard-)|-(?:python|py|binary|nightly|lts)$|py$")


def _squeezed(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")


@functools.lru_cache(maxsize=4096)
def _spellings(project: str) -> frozenset[str]:
    return frozenset(map(_squeezed, (project, _DECORATION.sub("", project), *_IMPORT_NAMES.get(project, ()))))


def provides(project: str, module: str) -> bool:
    """Whether the names leave no doubt, as with `pyyaml` and `yaml`."""
    return _squeezed(module) in _spellings(project)


def may_provide(project: str, module: str) -> bool:
    """Whether the names are alike, as with `google-cloud-storage` and `google`."""
    name = _squeezed(module)
    return provides(project, module) or name in _squeezed(project)
