"""From the chapters' sources to executed notebooks, the site, the PDF and the course."""
