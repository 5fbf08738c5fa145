site_name: geomlens
site_description: Find, repair and use the geometry of graphs, distance matrices and points
site_dir: build/site
theme:
  name: readthedocs
  # The pages load nothing from other hosts.
  highlightjs: false
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            heading_level: 3
            inherited_members: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            separate_signature: true
            filters: ["!^_"]
hooks: [mkdocs_hooks.py]
nav:
  - index.md
  - Tutorials:
      - A network: guide/tutorials/network.md
      - A table with errors: guide/tutorials/distances.md
      - Single cells: guide/tutorials/cells.md
      - Records to merge: guide/tutorials/records.md
  - User guide:
      - guide/reading.md
      - guide/options.md
      - guide/analyze.md
      - guide/report.md
      - guide/geometry.md
      - guide/compare.md
      - guide/curvature.md
      - guide/audit.md
      - guide/repair.md
      - guide/locate.md
      - guide/embedding.md
      - guide/coordinates.md
      - guide/hierarchies.md
      - guide/links.md
      - guide/trees.md
      - guide/solve.md
      - guide/clustering.md
      - guide/records.md
      - guide/learning.md
      - guide/long-jobs.md
      - guide/dask.md
      - guide/compiling.md
      - guide/python.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/formats.md
      - reference/values.md
      - reference/stored.md
      - reference/limits.md
      - reference/glossary.md
  - Methods and measurements:
      - methods/benchmarks.md
      - methods/reading.md
      - methods/analyze.md
      - methods/report.md
      - methods/geometry.md
      - methods/compare.md
      - methods/curvature.md
      - methods/growth.md
      - methods/audit.md
      - methods/repair.md
      - methods/locate.md
      - methods/embedding.md
      - methods/coordinates.md
      - methods/neighbors.md
      - methods/hierarchies.md
      - methods/links.md
      - methods/trees.md
      - methods/clustering.md
      - methods/records.md
      - methods/relaxation.md
      - methods/learning.md
      - methods/jobs.md
      - methods/scaling.md
  - Development: [architecture.md]
