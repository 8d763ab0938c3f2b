#include "device/texture.h"

#include "base/names.h"

namespace memtune {
namespace {

// The workload has refused the types that a texture cannot hold.
cudaChannelFormatDesc channel_format(const Buffer& buffer) {
  const auto kind = is_float(buffer.type)    ? cudaChannelFormatKindFloat
                    : is_signed(buffer.type) ? cudaChannelFormatKindSigned
                                             : cudaChannelFormatKindUnsigned;
  return {8 * size_of(buffer.type), 0, 0, 0, kind};
}

cudaExtent extent_of(const Buffer& buffer) {
  return {static_cast<std::size_t>(buffer.extent[2]), static_cast<std::size_t>(buffer.extent[1]),
          static_cast<std::size_t>(buffer.extent[0])};
}

}  // namespace

TextureArray::TextureArray(const Buffer& buffer) : buffer_(buffer) {
  const cudaChannelFormatDesc format = channel_format(buffer);
  // An extent of 0 tells CUDA that the array does not have that dimension.
  cudaExtent extent = extent_of(buffer);
  if (buffer.rank < 3) extent.depth = 0;
  if (buffer.rank < 2) extent.height = 0;
  cudaArray_t array = nullptr;
  const cudaError_t status = cudaMalloc3DArray(&array, &format, extent);
  if (status == cudaErrorInvalidValue)
    throw input_error("'{}' is larger than a {}D texture may be", buffer.name, buffer.rank);
  check(status, "allocating a texture");
  array_.reset(array);

  cudaResourceDesc resource{.resType = cudaResourceTypeArray};
  resource.res.array.array = array;
  cudaTextureDesc reading{};
  for (auto& mode : reading.addressMode) mode = static_cast<cudaTextureAddressMode>(buffer.texture->address);
  reading.filterMode = buffer.texture->filter == TextureFilter::linear ? cudaFilterModeLinear : cudaFilterModePoint;
  reading.readMode = cudaReadModeElementType;
  reading.normalizedCoords = buffer.texture->normalized ? 1 : 0;
  check(cudaCreateTextureObject(&object_, &resource, &reading, nullptr), "creating a texture");
}

void TextureArray::fill_from(std::uint64_t address, cudaStream_t stream) const {
  cudaMemcpy3DParms copy{};
  copy.extent = extent_of(buffer_);
  copy.srcPtr = {reinterpret_cast<void*>(address), copy.extent.width * size_of(buffer_.type), copy.extent.width,
                 copy.extent.height};
  copy.dstArray = array_.get();
  copy.kind = cudaMemcpyDeviceToDevice;
  check(cudaMemcpy3DAsync(&copy, stream), "filling a texture");
}

}  // namespace memtune
