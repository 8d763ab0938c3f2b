__global__ void stencil_reference(float* out, const float* in, long long planes, long long rows, long long cols,
                                  long long pitch, float centre, float neighbour) {
  const long long i = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x;
  const long long z = i / cols / rows, y = i / cols % rows, x = i % cols;
  if (z >= planes) return;
  const auto at = [&](long long plane, long long row, long long col) {
    const bool inside = plane >= 0 && plane < planes && row >= 0 && row < rows && col >= 0 && col < cols;
    return inside ? in[(plane * rows + row) * pitch + col] : 0.0f;
  };
  const float along_x = at(z, y, x - 1) + at(z, y, x + 1);
  const float along_y = at(z, y - 1, x) + at(z, y + 1, x);
  const float along_z = at(z - 1, y, x) + at(z + 1, y, x);
  out[(z * rows + y) * pitch + x] = fmaf(centre, at(z, y, x), neighbour * (along_x + along_y + along_z));
}
