"""Messages: a code with its facts, which a macro in `templates/text/` turns into words.

Jinja is imported only when a message is first read, so a run that prints nothing never loads it.
"""

from nestreport.words.layers import add_folder, folders, using
from nestreport.words.message import Message, Text, Worded, say, unworded, worded

__all__ = [
    "Message",
    "Text",
    "Worded",
    "add_folder",
    "folders",
    "say",
    "unworded",
    "using",
    "worded",
]
