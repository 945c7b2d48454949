"""Tables of text cells, read from CSV, TSV, XLSX, JSON or the hub."""
