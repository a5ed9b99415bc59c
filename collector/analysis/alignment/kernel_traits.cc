#include "collector/analysis/alignment/kernel_traits.h"

#include <charconv>
#include <span>

#include "collector/events/demangle.h"

namespace coldtrace {
namespace {

using Operation = Fallback::Operation;

bool has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

uint32_t number_after(std::string_view text, std::string_view label) {
  uint32_t number = 0;
  if (const size_t at = text.find(label); at != text.npos)
    std::from_chars(text.data() + at + label.size(), text.data() + text.size(), number);
  return number;
}

struct Signature {
  std::string name;  // without the template's arguments
  bool is_template = false;
  std::vector<std::string> parameters;
};

// From the end, where the parameters are, since a name may hold brackets too.
Signature parse(std::string_view text) {
  Signature signature{std::string(text)};
  if (!text.ends_with(')')) return signature;
  size_t at = text.size();
  const auto skip_brackets = [&](auto on_part) {
    size_t end = at - 1;
    for (int depth = 0; at > 0;) {
      const char letter = text[--at];
      depth += static_cast<int>(has(")>]}", {&letter, 1})) - static_cast<int>(has("(<[{", {&letter, 1}));
      if (depth == 0 || (depth == 1 && letter == ',')) {
        const size_t start = at + (letter == ',' ? 2 : 1);
        if (start < end) on_part(text.substr(start, end - start));
        end = at;
      }
      if (depth == 0) return;
    }
  };
  skip_brackets([&](std::string_view part) { signature.parameters.emplace_back(part); });
  std::ranges::reverse(signature.parameters);
  signature.is_template = at > 0 && text[at - 1] == '>';
  if (signature.is_template) skip_brackets([](std::string_view /*part*/) {});
  signature.name = text.substr(0, at);
  return signature;
}

// cuBLAS names these after their alignment: CUTLASS's in elements, its own in bytes. Kernels that do not
// use tensor cores, and those for doubles and complex numbers, have a low one as a matter of course.
std::optional<Fallback> matrix_fallback(std::string_view name) {
  const auto has_any = [name](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [name](std::string_view part) { return has(name, part); });
  };
  uint32_t element = 0;
  uint32_t reads = 0;
  if (has(name, "cutlass_") && has(name, "tensorop_") && has(name, "gemm")) {
    element = has_any({"gemm_f16", "gemm_bf16", "gemm_relu_f16", "gemm_relu_bf16", "tensorop_f16",
                       "tensorop_bf16", "tensorop_h"})
                  ? 2
              : has_any({"gemm_s8", "gemm_u8"}) ? 1
              : has(name, "tensorop_s1")        ? 4
                                                : 0;
    reads = element * number_after(name, "_align");
  } else if (has_any({"xmma_gemm_f16f16", "xmma_gemm_bf16bf16"}) && has(name, "_tensor")) {
    element = 2;
    reads = std::min(number_after(name, "_aligna"), number_after(name, "_alignc"));
  }
  if (reads == 0 || reads >= Fallback::kWantedBytes) return std::nullopt;
  return Fallback{Operation::MatrixProduct, Fallback::kWantedBytes / element, reads};
}

std::optional<Fallback> pytorch_fallback(const Signature& signature, std::string_view whole) {
  const auto is = [&](std::string_view name) { return signature.name.ends_with(name); };
  if (is("::LayerNormForwardCUDAKernel") && !has(whole, "<double")) return Fallback{Operation::LayerNorm, 4};
  // The same template also converts types, whatever the alignment.
  const bool unrolled = is("::unrolled_elementwise_kernel") && has(whole, "LoadWithoutCast");
  if (unrolled || is("::CatArrayBatchedCopy_contig") || is("::fused_dropout_kernel"))
    return Fallback{Operation::Elementwise};
  return std::nullopt;
}

Key digest(const std::string& name, std::span<const std::string> parameters) {
  Key key = std::hash<std::string>()(name);
  for (const std::string& parameter : parameters) key = make_key(key, std::hash<std::string>()(parameter));
  return key;
}

uint32_t alignment_of(std::string_view type) {
  static const std::map<std::string_view, uint32_t> scalars = {
      {"char", 1},      {"signed char", 1},  {"bool", 1},     {"short", 2},         {"int", 4},
      {"long", 8},      {"long long", 8},    {"longlong", 8}, {"float", 4},         {"double", 8},
      {"__int128", 16}, {"__half", 2},       {"__half2", 4},  {"__nv_bfloat16", 2}, {"__nv_bfloat162", 4},
      {"c10::Half", 2}, {"c10::BFloat16", 2}};
  const auto of_scalar = [](std::string_view name) {
    for (const std::string_view sign : {"unsigned ", "u"}) {
      if (name.starts_with(sign)) name.remove_prefix(sign.size());
    }
    const auto found = scalars.find(name);
    return found != scalars.end() ? found->second : 0;
  };
  if (type.ends_with('*')) return sizeof(void*);
  if (const uint32_t plain = of_scalar(type); plain != 0 || type.empty()) return plain;
  // CUDA's vectors, such as float4 and double4_32a
  if (type.ends_with("4_16a") || type.ends_with("4_32a")) return number_after(type, "4_");
  const uint32_t element = of_scalar(type.substr(0, type.size() - 1));
  return type.back() == '2' || type.back() == '4'   ? std::min<uint32_t>(element * (type.back() - '0'), 16)
         : type.back() == '1' || type.back() == '3' ? element
                                                    : 0;
}

}  // namespace

KernelTraits traits_of(const std::string& symbol) {
  const std::string whole = demangle(symbol);
  const Signature signature = parse(whole);
  if (!has(signature.name, "at::native::")) {
    const bool has_family = signature.is_template && !has(whole, "cutlass");
    return {matrix_fallback(whole), has_family ? digest(signature.name, signature.parameters) : 0};
  }
  KernelTraits traits{pytorch_fallback(signature, whole)};
  constexpr size_t kCountFunctorAndPointers = 3;
  traits.is_elementwise = signature.parameters.size() >= kCountFunctorAndPointers &&
                          (signature.name.ends_with("::vectorized_elementwise_kernel") ||
                           (signature.name.ends_with("::unrolled_elementwise_kernel") && traits.fallback));
  if (traits.is_elementwise)
    traits.family = digest("", std::span(signature.parameters).first(kCountFunctorAndPointers));
  return traits;
}

Pointee pointee_of(const std::string& symbol, const PointerArgument& pointer) {
  const Signature signature = parse(demangle(symbol));
  if (pointer.argument >= signature.parameters.size()) return {};
  std::string_view type = signature.parameters[pointer.argument];
  if (!type.ends_with('*')) return {};
  type.remove_suffix(1);
  for (const std::string_view qualifier : {" volatile", " const"}) {
    if (type.ends_with(qualifier)) type.remove_suffix(qualifier.size());
  }
  return {std::string(type), alignment_of(type)};
}

}  // namespace coldtrace
