from .export.episode import export_episode as export_episode
from .fuels.real_types import real_fuel as real_fuel
from .importer.pipeline import ImportResult as ImportResult
from .importer.pipeline import import_landscape as import_landscape
