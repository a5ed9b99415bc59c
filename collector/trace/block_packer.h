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

  // Null if the frame is damaged. Likewise it holds until the next call.
  const stored::Block* unpack(std::string_view frame);
  std::optional<Batch> unpack_batch(std::string_view frame);

 private:
  std::string_view compress();

  std::unique_ptr<stored::Block> block_;
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> compressor_;
  std::string serialized_;
  std::string frame_;
};

}  // namespace coldtrace::trace
