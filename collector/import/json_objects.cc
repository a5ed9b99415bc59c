#include "collector/import/json_objects.h"

#include <utf8.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "collector/import/packed_file.h"

namespace coldtrace::foreign {
namespace {

constexpr size_t kDeepest = 256;
// The parser keeps all that it has read since a string or number began.
constexpr size_t kLongestValue = 16U << 20;

template <typename Number>
std::optional<Number> spelled(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

// Profilers copy names from a program's memory, stray bytes and all, and the parser would stop at those.
// Each is replaced by one byte, so that positions in messages hold for the file.
void mend_text(std::span<char> text) {
  for (auto at = text.begin(); (at = utf8::find_invalid(at, text.end())) != text.end();) *at++ = '?';
  std::ranges::replace_if(
      text, [](unsigned char byte) { return byte < ' '; }, ' ');
}

// The length up to the last ASCII byte, or all of it if there is none. A read may end inside a character.
size_t whole_characters(std::span<const char> text) {
  const auto last = std::find_if(text.rbegin(), text.rend(), [](unsigned char byte) { return byte < 0x80; });
  return last == text.rend() ? text.size() : text.rend() - last;
}

class FileBuffer : public std::streambuf {
 public:
  FileBuffer(PackedFile& file, const Listener& listener) : file_(file), listener_(listener) {}
  bool reached_end() const { return reached_end_; }
  void note_value() { since_value_ = 0; }
  bool is_in_overlong_value() const { return since_value_ > kLongestValue; }

 private:
  int_type underflow() override {
    if (is_in_overlong_value()) return traits_type::eof();
    std::ranges::copy(unfinished_, buffer_.begin());
    const size_t fresh = file_.read(std::span(buffer_).subspan(unfinished_.size()));
    const size_t held = unfinished_.size() + fresh;
    const size_t size = fresh > 0 ? whole_characters({buffer_.data(), held}) : held;
    mend_text({buffer_.data(), size});
    unfinished_.assign(buffer_.data() + size, held - size);
    listener_.show_progress(file_.position(), file_.size());
    setg(buffer_.data(), buffer_.data(), buffer_.data() + size);
    since_value_ += size;
    reached_end_ = size == 0;
    return reached_end_ ? traits_type::eof() : traits_type::to_int_type(buffer_[0]);
  }

  PackedFile& file_;
  const Listener& listener_;
  std::vector<char> buffer_ = std::vector<char>(1U << 16);
  std::string unfinished_;
  size_t since_value_ = 0;
  bool reached_end_ = false;
};

// The parser's SAX interface.
class Flattener {
 public:
  using Visit = std::function<void(const std::string&, const Fields&)>;
  Flattener(FileBuffer& source, const Visit& visit) : source_(source), visit_(visit) {}

  std::optional<uint64_t> stopped_at;
  bool is_too_deep() const { return levels_.size() > kDeepest; }

  bool null() { return end_value(); }
  bool boolean(bool /*value*/) { return end_value(); }
  bool binary(nlohmann::json::binary_t& /*value*/) { return end_value(); }
  bool number_integer(int64_t value) { return put("", static_cast<double>(value), value); }
  bool number_unsigned(uint64_t value) {
    return put("", static_cast<double>(value), static_cast<int64_t>(value));
  }
  bool number_float(double value, const std::string& /*text*/) { return put("", value, std::nullopt); }
  bool string(std::string& text) { return put(text, std::nullopt, std::nullopt); }
  bool start_object(size_t /*size*/) { return open(false); }
  bool start_array(size_t /*size*/) { return open(true); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(std::string& name) {
    constexpr size_t kLongestKey = 64;  // None that matters is near it.
    name.resize(std::min(name.size(), kLongestKey));
    if (levels_.size() == 1) {
      member_ = name;
      unit_depth_ = 1;
    } else {
      step_to(name);
    }
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) {
    stopped_at = position;
    return false;
  }

 private:
  struct Level {
    bool is_array;
    size_t path_length;
    size_t elements = 0;
  };

  void step_to(std::string_view name) {
    path_.resize(levels_.back().path_length);
    if (!path_.empty()) path_ += '.';
    path_ += name;
  }

  void begin_value() {
    if (levels_.size() == unit_depth_) {
      fields_.clear();
      path_.clear();
    } else if (!levels_.empty() && levels_.back().is_array) {
      step_to(std::to_string(levels_.back().elements++));
    }
  }

  bool end_value() {
    if (levels_.size() == unit_depth_) {
      visit_(member_, fields_);
      fields_.clear();
    }
    return true;
  }

  bool put(std::string_view text, std::optional<double> real, std::optional<int64_t> whole) {
    source_.note_value();
    begin_value();
    if (Fields::Value* value = fields_.add(path_)) {
      value->text = text.substr(0, kLongestName);
      value->real = real;
      value->whole = whole;
    }
    return end_value();
  }

  bool open(bool is_array) {
    begin_value();
    if (is_array && levels_.size() == 1 && !levels_[0].is_array) unit_depth_ = 2;
    levels_.push_back({is_array, path_.size()});
    return !is_too_deep();
  }

  bool close() {
    levels_.pop_back();
    return end_value();
  }

  FileBuffer& source_;
  const Visit& visit_;
  std::vector<Level> levels_;
  size_t unit_depth_ = 1;  // of the values that are visited
  std::string member_;
  std::string path_;
  Fields fields_;
};

}  // namespace

Fields::Value* Fields::add(const std::string& path) {
  constexpr size_t kMaxFields = 512;
  if (size_ == kMaxFields) return nullptr;
  if (size_ == values_.size()) values_.emplace_back();
  values_[size_].first = path;
  return &values_[size_++].second;
}

const Fields::Value* Fields::find(std::string_view path) const {
  for (size_t index = 0; index < size_; ++index) {
    if (values_[index].first == path) return &values_[index].second;
  }
  return nullptr;
}

std::string_view Fields::text(std::string_view path) const {
  const Value* value = find(path);
  return value != nullptr ? std::string_view(value->text) : "";
}

std::optional<double> Fields::real(std::string_view path) const {
  const Value* value = find(path);
  return value == nullptr ? std::nullopt : value->real ? value->real : spelled<double>(value->text);
}

std::optional<int64_t> Fields::whole(std::string_view path) const {
  const Value* value = find(path);
  if (value == nullptr || value->whole) return value != nullptr ? value->whole : std::nullopt;
  if (const std::optional<int64_t> exact = spelled<int64_t>(value->text)) return exact;
  const std::optional<double> rough = real(path);
  return rough && std::abs(*rough) < 0x1p63 ? std::optional(static_cast<int64_t>(*rough)) : std::nullopt;
}

JsonEnd read_json_objects(const std::string& path, const Listener& listener, const Flattener::Visit& visit) {
  PackedFile file(path);
  FileBuffer buffer(file, listener);
  std::istream stream(&buffer);
  Flattener flattener(buffer, visit);
  const bool is_whole = nlohmann::json::sax_parse(stream, &flattener) && !file.is_damaged();
  if (is_whole) return {};
  JsonEnd end{flattener.stopped_at.value_or(file.position()), buffer.reached_end()};
  if (flattener.is_too_deep()) {
    end.past_limit = "nests more than " + std::to_string(kDeepest) + " deep; take that part out";
  } else if (buffer.is_in_overlong_value()) {
    end.past_limit = "holds a value of over " + std::to_string(kLongestValue >> 20) + " MiB; take that out";
  } else if (file.has_expanded_too_far()) {
    end.past_limit = kExpandsTooFar;
  }
  return end;
}

}  // namespace coldtrace::foreign
