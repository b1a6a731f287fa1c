from .cells import episode_frame as episode_frame
from .output import MAX_PANELS as MAX_PANELS
from .output import check_picture_path as check_picture_path
from .output import get_picture_format as get_picture_format
from .output import picture as picture
from .output import save_figure as save_figure
from .output import save_picture as save_picture
from .probability import plot_burn_probability as plot_burn_probability
