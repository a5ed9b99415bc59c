// A parameter that is aligned like a tensor map, whose offset differs between architectures.
struct alignas(128) Tiled {
  float* data;
};

__global__ void take(int value, Tiled tiled) { tiled.data[0] = static_cast<float>(value); }

int main() {}
