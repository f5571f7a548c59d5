"""From pictures, sound and text to features. It knows nothing of tables or labels.

    items      one picture, recording or text, known by its content
    media      files -> a picture or samples, within the limits
    encoders   a name or a folder -> a model's files, and what they are known by
    network    those files -> features. It alone imports torch and transformers
    features   the features of many items, computed once
    store      the cache on disk

Whatever is cached loads without torch and transformers.
"""
