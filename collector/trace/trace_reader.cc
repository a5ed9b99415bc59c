#include "collector/trace/trace_reader.h"

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "collector/trace/block_codec.h"
#include "collector/trace/format.h"

namespace coldtrace::trace {

TraceReader::TraceReader(const std::string& path) {
  const auto refuse = [&path](const std::string& why) { throw std::runtime_error(path + " " + why); };
  std::error_code error;
  size_ = std::filesystem::file_size(path, error);
  if (error == std::errc::no_such_file_or_directory) {
    refuse("does not exist; give the path of a .ctrace file, or make one with coldtrace record");
  }
  if (error == std::errc::not_supported) refuse("is not a plain file; save it to one first");
  if (!error) file_.open(path, std::ios::binary);
  if (!file_.is_open()) {
    refuse("cannot be read (" + (error ? error.message() : std::strerror(errno)) +
           "); a trace belongs to the user who recorded it, so read it as that user or change its owner");
  }
  if (size_ == 0) refuse("is empty; copy it again, or record again with coldtrace record");

  FileHeader header;
  const size_t known = std::min<uint64_t>(size_, sizeof header);
  read_at(0, &header, known);
  if (header.magic != kFileMagic) {
    refuse(
        "is not a coldtrace trace; give a .ctrace file, an SQLite export of Nsight Systems, or JSON from the "
        "PyTorch profiler, in UTF-8 (iconv converts other encodings)");
  }
  if (header.version > kFormatVersion) {
    refuse("is in trace format " + std::to_string(header.version) + ", and this coldtrace reads up to " +
           std::to_string(kFormatVersion) + "; upgrade coldtrace");
  }
  position_ = known;
}

std::optional<Batch> TraceReader::next() {
  while (position_ < size_ && !has_expanded_too_far()) {
    const uint64_t start = position_;
    if (!read_block()) {
      skip_to_next_marker();
      unreadable_bytes_ += position_ - start;
      continue;
    }
    damaged_bytes_ += std::exchange(unreadable_bytes_, 0);
    saw_end_ = block_->has_end();
    if (saw_end_) {
      cut_at_size_limit_ = block_->end().cut_at_size_limit();
    } else if (std::optional<Batch> batch = decode_batch(*block_)) {
      processes_.insert(batch->process);
      return batch;
    } else {
      damaged_bytes_ += position_ - start;
    }
  }
  return std::nullopt;
}

bool TraceReader::has_expanded_too_far() const {
  constexpr uint64_t kForEachProcess = 64U << 10;  // what its analysis starts with
  return bytes_read_ + packer_.bytes_unpacked() + kForEachProcess * processes_.size() >
         kMaxMemory + kMaxExpansion * position_;
}

bool TraceReader::read_at(uint64_t position, void* out, size_t size) {
  file_.clear();
  file_.seekg(static_cast<std::streamoff>(position));
  return static_cast<bool>(file_.read(static_cast<char*>(out), static_cast<std::streamsize>(size)));
}

bool TraceReader::read_block() {
  BlockHeader header;
  if (!read_at(position_, &header, sizeof header) || header.marker != kBlockMarker ||
      header.size > std::min<uint64_t>(kLargestBlock, size_ - position_ - sizeof header)) {
    return false;
  }
  compressed_.resize(header.size);
  bytes_read_ += header.size;
  if (!read_at(position_ + sizeof header, compressed_.data(), header.size)) return false;
  block_ = packer_.unpack(compressed_);
  if (block_ == nullptr) return false;
  position_ += sizeof header + header.size;
  return true;
}

void TraceReader::skip_to_next_marker() {
  const std::string_view marker(kBlockMarker.data(), kBlockMarker.size());
  std::array<char, 4096> window{};
  for (++position_; position_ + marker.size() <= size_;) {
    const size_t length = std::min<uint64_t>(window.size(), size_ - position_);
    if (!read_at(position_, window.data(), length)) break;
    const size_t found = std::string_view(window.data(), length).find(marker);
    if (found != std::string_view::npos) {
      position_ += found;
      return;
    }
    position_ += length - marker.size() + 1;
  }
  position_ = size_;
}

std::vector<std::string> TraceReader::flaws() const {
  std::vector<std::string> flaws;
  if (damaged_bytes_ > 0)
    flaws.push_back(std::to_string(damaged_bytes_) + " damaged bytes of the file were skipped");
  if (packer_.met_oversized_block())
    flaws.push_back("a block was skipped that would unpack to over " + std::to_string(kLargestBlock >> 20) +
                    " MiB, or take " + std::to_string(kMaxMemory >> 20) +
                    " MiB of memory; copy the file again");
  if (position_ < size_) {
    flaws.push_back("the file unpacks to over " + std::to_string(kMaxExpansion) +
                    " times its size, as no recording does, and was read only to byte " +
                    std::to_string(position_) + "; copy it again");
  } else if (!saw_end_) {
    flaws.emplace_back("the file ends early: it is cut off, or still being written");
  }
  if (cut_at_size_limit_) {
    flaws.emplace_back(
        "past its size limit, the file holds only the seconds around new findings; raise COLDTRACE_MAX_SIZE");
  }
  return flaws;
}

}  // namespace coldtrace::trace
