"""One way to read text, TOML, a table or a number, to write a file, and to show a table."""

from diffcar.io.display import Part, Shown, table
from diffcar.io.files import Source, bundled, bundled_name, find, same_file, user_path, user_paths
from diffcar.io.outputs import Destination, Inputs
from diffcar.io.text import read_text
