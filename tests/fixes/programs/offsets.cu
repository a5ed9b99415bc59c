// Kernels on pointers that were carved out of one block.
#include <numeric>

#include "pair.cuh"

constexpr size_t kRows = 8 << 20;  // of 128 bytes
constexpr size_t kTable = kRows * 128;

__global__ void gather_rows(float4* out, const float4* in) {
  for (size_t index = blockIdx.x * size_t{blockDim.x} + threadIdx.x; index < kRows * 8;
       index += gridDim.x * blockDim.x)
    out[index / 8 * 40503 % kRows * 8 + index % 8] = in[index / 8 * 2654435761 % kRows * 8 + index % 8];
}

__global__ void number_rows(float* table) {
  for (size_t row = blockIdx.x * blockDim.x + threadIdx.x; row < kRows; row += gridDim.x * blockDim.x)
    table[row * 32] = row % 1000;
}

__global__ void scale(float4* values) { values[threadIdx.x] = {1, 2, 3, 4}; }

__global__ void add_position(const int* position, float* state) { state[threadIdx.x] += *position; }

__global__ void store_rows(short* rows, int pitch) {
  *reinterpret_cast<int4*>(rows + threadIdx.x * pitch) = {1, 1, 1, 1};
}

// The first pair of tables starts at the block's start, and the second after a header of 16 bytes.
double two_tables(bool fixed, bool in_graphs) {
  const size_t header = fixed ? parameter("bytes") : 16;
  char* block = zeroed<char>(4 * kTable + header);
  const auto tables_of = [&](int which) { return block + which * (2 * kTable + header); };
  for (const int which : {0, 1}) number_rows<<<4096, 256>>>(reinterpret_cast<float*>(tables_of(which)));
  const Loop loop;
  const auto launch = [&](int which) {
    char* tables = tables_of(which);
    gather_rows<<<4096, 256, 0, loop.stream>>>(reinterpret_cast<float4*>(tables + kTable),
                                               reinterpret_cast<float4*>(tables));
    add<<<1, 32, 0, loop.stream>>>(loop.total, 1);
  };
  cudaGraphExec_t graphs[2] = {};
  for (int which = 0; which < 2 && in_graphs; ++which) {
    cudaGraph_t graph = nullptr;
    CHECK(cudaStreamBeginCapture(loop.stream, cudaStreamCaptureModeGlobal));
    launch(which);
    CHECK(cudaStreamEndCapture(loop.stream, &graph));
    CHECK(cudaGraphInstantiate(&graphs[which], graph));
  }
  for (int step = 0; step < 100; ++step) {
    timed([&] {
      for (const int which : {0, 1}) {
        if (in_graphs) CHECK(cudaGraphLaunch(graphs[which], loop.stream));
        if (!in_graphs) launch(which);
      }
      CHECK(cudaStreamSynchronize(loop.stream));
    });
  }
  std::vector<float> gathered(4096);
  CHECK(cudaMemcpy(gathered.data(), tables_of(1) + kTable, sizeof(float) * gathered.size(),
                   cudaMemcpyDeviceToHost));
  return std::accumulate(gathered.begin(), gathered.end(), first_of(loop.total));
}

double typed_fault(bool fixed) {
  const size_t offset = fixed ? parameter("bytes") : 4;
  char* block = zeroed<char>(32 * sizeof(float4) + offset);
  scale<<<1, 32>>>(reinterpret_cast<float4*>(block + offset));
  CHECK(cudaDeviceSynchronize());
  return first_of(reinterpret_cast<float*>(block + offset));
}

// Every argument suits its type, but rows that lie 46 elements apart do not suit an int4.
double row_pitch(bool fixed) {
  int* positions = zeroed<int>(8);
  float* state = zeroed<float>(32);
  short* rows = zeroed<short>(32 * 48);
  add_position<<<1, 32>>>(positions + 1, state);
  store_rows<<<1, 32>>>(rows, fixed ? 48 : 46);
  damp<<<1, 32>>>(state);
  CHECK(cudaDeviceSynchronize());
  short stored = 0;
  CHECK(cudaMemcpy(&stored, rows + 31 * 48, sizeof stored, cudaMemcpyDeviceToHost));
  return stored;
}

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"launches", [](bool fixed) { return two_tables(fixed, false); }},
                       {"graphs", [](bool fixed) { return two_tables(fixed, true); }},
                       {"typed", typed_fault},
                       {"row-pitch", row_pitch}});
}
