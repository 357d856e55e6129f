from lz.calls import Result as Result
from lz.projects import open_project as open_project
from lz_core.errors import DataError as DataError
from lz_core.errors import LzError as LzError
from pipelines.workspace import Workspace as Workspace
