"""Arrays to and from wgpu's buffers and textures. Imported when a `webgpu` target is opened."""
