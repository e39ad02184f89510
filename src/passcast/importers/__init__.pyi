from .account import Imported as Imported
from .formats.progsnap2_export import export_progsnap2 as export_progsnap2
from .options import Options as Options
from .pipeline import import_course as import_course
from .pipeline import import_into as import_into
from .pipeline import open_course as open_course
