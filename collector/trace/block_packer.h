#pragma once

#include <memory>
#include <optional>

#include "collector/events/batch.h"

struct ZSTD_CCtx_s;

namespace coldtrace::stored {
class Block;
}

namespace coldtrace::trace {

// Turns a block's content into its zstd frame, and back.
class BlockPacker {
 public:
  BlockPacker();
  ~BlockPacker();

  // The result holds until the next call. These throw std::system_error if memory runs out.
  std::string_view pack(const Batch& batch);
  std::string_view pack_end(bool cut_at_size_limit);

  // Null if the frame is damaged or past a limit. Likewise it holds until the next call.
  const stored::Block* unpack(std::string_view frame);
  std::optional<Batch> unpack_batch(std::string_view frame);

  // What all frames so far have unpacked to, good or bad.
  uint64_t bytes_unpacked() const { return bytes_unpacked_; }
  bool met_oversized_block() const { return met_oversized_block_; }

 private:
  std::string_view compress();
  std::nullptr_t refuse_oversized();

  std::unique_ptr<stored::Block> block_;
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> compressor_;
  std::string serialized_;
  std::string frame_;
  uint64_t bytes_unpacked_ = 0;
  uint64_t held_by_block_ = 0;
  bool met_oversized_block_ = false;
};

}  // namespace coldtrace::trace
