#include "collector/trace/block_weight.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "proto/trace.pb.h"

namespace coldtrace::trace {
namespace {

using google::protobuf::internal::WireFormatLite;
using stored::Block;

// Visits each field that has a length, with its number. It stops where the parser would.
template <typename Visit>
void for_each_part(std::string_view message, Visit visit) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(message.data()),
                                               static_cast<int>(message.size()));
  while (const uint32_t tag = input.ReadTag()) {
    if (WireFormatLite::GetTagWireType(tag) != WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
      if (!WireFormatLite::SkipField(&input, tag)) return;
      continue;
    }
    int size = 0;
    if (!input.ReadVarintSizeAsInt(&size)) return;
    visit(WireFormatLite::GetTagFieldNumber(tag), message.substr(input.CurrentPosition(), size));
    if (!input.Skip(size)) return;
  }
}

}  // namespace

BlockWeight weigh_block(std::string_view serialized) {
  constexpr uint64_t kEntry = 96;
  BlockWeight weight;
  for_each_part(serialized, [&](int field, std::string_view part) {
    weight.entries += field == Block::kSitesFieldNumber ? 3 * kEntry : kEntry;
    if (field == Block::kSitesFieldNumber || field == Block::kInfoFieldNumber ||
        field == Block::kStatusFieldNumber) {
      for_each_part(part, [&](int /*field*/, std::string_view /*part*/) { weight.entries += kEntry; });
    } else if (field != Block::kNamesFieldNumber) {
      weight.columns += sizeof(int64_t) * part.size();
    }
  });
  return weight;
}

}  // namespace coldtrace::trace
