"""What each section of the report shows. The words and the markup are in the templates of the same names."""
