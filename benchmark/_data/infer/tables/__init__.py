"""Tables, alone (`single_table`) or as the members of a folder, workbook or MuData file (`folders`)."""
