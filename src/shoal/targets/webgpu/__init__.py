"""The `webgpu` target: Direct3D 12, Metal and Vulkan, through wgpu."""
