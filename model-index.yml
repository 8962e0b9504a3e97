Import:
  - configs/aadnet/metafile.yml
  - configs/less_is_more/metafile.yml
