"""What the user touches: the magics, the widgets and the export."""
