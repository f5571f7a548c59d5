"""What in the files is a view, a label, an ID, a mask or a split."""
