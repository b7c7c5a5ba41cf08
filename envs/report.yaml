# Written by `make pins` from pyproject.toml. Do not edit.
channels:
  - conda-forge
dependencies:
  - python==3.11.17
  - annotated-types==0.8.0
  - filelock==4.2.0
  - jinja2==3.1.6
  - llvmlite==0.50.0
  - matplotlib-base==3.11.2
  - numba==0.68.0
  - numpy==2.4.6
  - openpyxl==3.1.5
  - pandas==3.0.6
  - platformdirs==4.13.0
  - pyarrow==25.0.0
  - pydantic==2.14.1
  - rdata==1.1.0
  - ruamel.yaml==0.19.1
  - scipy==1.17.1
  - threadpoolctl==3.7.0
