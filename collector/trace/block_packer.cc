#include "collector/trace/block_packer.h"

#include <zstd.h>

#include <system_error>

#include "collector/trace/block_codec.h"
#include "collector/trace/block_weight.h"
#include "collector/trace/format.h"

namespace coldtrace::trace {

BlockPacker::BlockPacker()
    : block_(std::make_unique<stored::Block>()), compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, 1);
}

BlockPacker::~BlockPacker() = default;

std::string_view BlockPacker::pack(const Batch& batch) {
  block_->Clear();
  encode_batch(batch, *block_);
  return compress();
}

std::string_view BlockPacker::pack_end(bool cut_at_size_limit) {
  block_->Clear();
  block_->mutable_end()->set_cut_at_size_limit(cut_at_size_limit);
  return compress();
}

std::string_view BlockPacker::compress() {
  block_->SerializeToString(&serialized_);
  frame_.resize(ZSTD_compressBound(serialized_.size()));
  const size_t size =
      ZSTD_compress2(compressor_.get(), frame_.data(), frame_.size(), serialized_.data(), serialized_.size());
  if (ZSTD_isError(size) != 0) throw std::system_error(ENOMEM, std::generic_category());
  return {frame_.data(), size};
}

const stored::Block* BlockPacker::unpack(std::string_view frame) {
  const unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size == ZSTD_CONTENTSIZE_ERROR || size == ZSTD_CONTENTSIZE_UNKNOWN) return nullptr;
  if (size > kLargestBlock) return refuse_oversized();
  serialized_.resize(size);
  bytes_unpacked_ += size;
  if (ZSTD_decompress(serialized_.data(), size, frame.data(), frame.size()) != size) return nullptr;

  const BlockWeight weight = weigh_block(serialized_);
  if (weight.entries + weight.columns > kMaxMemory) return refuse_oversized();
  bytes_unpacked_ += weight.entries;
  // Each field keeps the most room that it has ever needed.
  if (held_by_block_ > kLargestBlock) {
    block_ = std::make_unique<stored::Block>();
    held_by_block_ = 0;
  }
  held_by_block_ += weight.entries + weight.columns;
  return block_->ParseFromString(serialized_) ? block_.get() : nullptr;
}

std::nullptr_t BlockPacker::refuse_oversized() {
  met_oversized_block_ = true;
  return nullptr;
}

std::optional<Batch> BlockPacker::unpack_batch(std::string_view frame) {
  const stored::Block* block = unpack(frame);
  return block != nullptr ? decode_batch(*block) : std::nullopt;
}

}  // namespace coldtrace::trace
