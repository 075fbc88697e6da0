"""A reader for each input format. Each gives records, which `reading` makes into documents."""
