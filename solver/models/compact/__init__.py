"""The compact family: one token per cell, with links, pools and a head that copies colours."""
