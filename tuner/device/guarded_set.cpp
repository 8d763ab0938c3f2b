#include "device/guarded_set.h"

#include "checks/buffer_view.h"

namespace memtune {
namespace {

std::int64_t slot_bytes(std::int64_t bytes) {
  return rounded_up(bytes + default_alignment, guard_bytes) + 2 * guard_bytes;
}

}  // namespace

GuardedSet::GuardedSet(Context& context, std::span<const Buffer> buffers) : context_(context), buffers_(buffers) {
  std::int64_t total = 0;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    offsets_.push_back(total);
    if (buffers[i].role != Role::scratch) total += slot_bytes(buffers[i].bytes_with_padding());
    if (buffers[i].texture) textures_.try_emplace(i, buffers[i]);
  }
  memory_ = allocate(total);
}

Addresses GuardedSet::place(const Call& call, Placement placement) {
  std::int64_t scratch_needed = 0;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    if (buffers_[i].role != Role::scratch) continue;
    offsets_[i] = scratch_needed;
    scratch_needed += slot_bytes(call.scratch_bytes[i]);
  }
  if (scratch_needed > scratch_bytes_) {
    context_.synchronize();
    scratch_.reset();
    scratch_bytes_ = 0;
    scratch_ = allocate(scratch_needed);
    scratch_bytes_ = scratch_needed;
  }
  Addresses addresses;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const unsigned char* base = buffers_[i].role == Role::scratch ? scratch_.get() : memory_.get();
    const std::int64_t shift = placement == Placement::least_aligned ? call.alignments[i] : 0;
    addresses.push_back(reinterpret_cast<std::uint64_t>(base + offsets_[i] + guard_bytes + shift));
  }
  return addresses;
}

Addresses GuardedSet::operands(Addresses memory) const {
  for (const auto& [buffer, texture] : textures_) memory[buffer] = texture.object();
  return memory;
}

void GuardedSet::fill_textures(const Addresses& memory) const {
  for (const auto& [buffer, texture] : textures_) texture.fill_from(memory[buffer], context_.stream());
}

}  // namespace memtune
