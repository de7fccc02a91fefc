format: jb-book
root: book/index
parts:
  - caption: Four ways to be misled
    numbered: 1
    chapters:
      - file: notebooks/heaping
      - file: notebooks/smooths
      - file: notebooks/mrp
      - file: notebooks/adaptive
  - caption: Field cases
    numbered: 1
    chapters:
      - file: notebooks/zooplankton
      - file: notebooks/heather
      - file: notebooks/woodland
  - caption: Use the book
    chapters:
      - file: book/rerun
      - file: book/teaching
      - file: book/gallery
      - file: book/citing
  - caption: Look up
    chapters:
      - file: book/glossary
      - file: book/bibliography
      - file: book/from-r
      - file: book/reference/index
        sections:
          - file: book/reference/heaping
          - file: book/reference/gam
          - file: book/reference/mrp
          - file: book/reference/adaptive
          - file: book/reference/studies
          - file: book/reference/notebooks
  - caption: Check our work
    chapters:
      - file: book/replication
      - file: book/performance
      - file: book/versions
      - file: CHANGELOG
      - file: CONTRIBUTING
