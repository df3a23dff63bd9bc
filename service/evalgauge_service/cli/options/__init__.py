"""The options that several commands share.

`bundles` hands a group of options to a command as one object. The groups say how to reach a server (`connection`),
what the model does (`task`), how to read files (`files`), which recorded rows to use (`selection`), what a report
holds (`report`) and what it must meet (`gate`). `common` has the pieces that single options are made of.
"""
