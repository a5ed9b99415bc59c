#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "collector/analysis/alignment/launch_places.h"
#include "collector/analysis/alignment/work.h"

namespace coldtrace {

// An even sample of a kernel's run times.
class Timings {
 public:
  void add(Nanos time);
  uint64_t count() const { return count_; }
  double total() const { return total_; }
  Nanos quantile(double fraction) const;

 private:
  std::vector<float> sample_;
  uint64_t count_ = 0;
  double total_ = 0;
};

// Run times of kernels and whole graphs: by shape, by their pointers' alignment, and by their other
// arguments.
class KernelTimes {
 public:
  static constexpr size_t kMaxDigests = 8;

  struct Shape;
  struct Times {
    Timings all;
    std::map<uint32_t, Timings> by_scalars;  // for the first few digests seen
    bool is_sampled = false;
  };
  // Runs whose pointers are aligned alike. Without device times it has two sets of times, from the host and
  // from sampled launches. Its own are those that all of its shape's variants are compared by.
  struct Variant : Times {
    std::map<size_t, std::vector<PointerArgument>> pointers;  // in the first, by node, where there are any
    LaunchPlaces::Origin origin;
    Nanos first_at = 0;
    Nanos last_at = 0;
    uint64_t launches = 0;          // timed or not
    std::set<NameId> predecessors;  // the first few kernels that ran just before it
    NameId last_predecessor = 0;
    Times spare{.is_sampled = true};
    Shape* shape = nullptr;

    // Of all its launches, as far as that is known.
    double total() const {
      return is_sampled ? all.total() * static_cast<double>(launches) /
                              std::max(static_cast<double>(all.count()), 1.0)
                        : all.total();
    }
    const std::vector<PointerArgument>& pointers_of(size_t node) const;
  };
  struct Node {
    NameId kernel = 0;  // 0 for other work
    LaunchShape shape;
    bool arguments_checked = false;
  };
  // Runs of the same kernels and grids on one device.
  struct Shape {
    uint32_t device = 0;
    std::vector<Node> nodes;
    std::map<Key, Variant> variants;
  };

  // `call` ran the work. The result stays valid for good, and is null once there are too many.
  Variant* count(const Call& call, const Work& work, uint32_t device);
  void add_time(Variant& variant, uint32_t scalars, Nanos time, bool is_sampled = false);

  const std::unordered_map<Key, Shape>& shapes() const { return shapes_; }

  bool is_full() const;
  uint64_t misaligned_left_out() const { return misaligned_left_out_; }

 private:
  Variant* find_or_add(const Call& call, const Work& work, uint32_t device);

  std::unordered_map<Key, Shape> shapes_;
  std::vector<std::pair<Key, Variant*>> recent_{1024};  // spares most launches two searches
  std::unordered_map<NameId, size_t> shapes_of_kernel_;
  NameId last_kernel_ = 0;
  size_t cells_ = 0;
  uint64_t misaligned_left_out_ = 0;
};

}  // namespace coldtrace
