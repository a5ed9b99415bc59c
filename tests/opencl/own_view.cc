// Prints all that it can see of its queues and events, which must be the same when it is traced.
#include <unistd.h>

#include <array>

#include "tests/opencl/device.h"

namespace {

void look_at(const Device& device, cl_command_queue queue, cl_kernel kernel) {
  for (const cl_command_queue_info what : {CL_QUEUE_PROPERTIES, CL_QUEUE_PROPERTIES_ARRAY}) {
    std::array<cl_ulong, 8> answer{};
    size_t size = 99;
    const cl_int status = clGetCommandQueueInfo(queue, what, sizeof answer, answer.data(), &size);
    std::printf("queue %d %zu %lu %lu %lu\n", status, size, answer[0], answer[1], answer[2]);
  }
  // Held back, so that the references to it are steady.
  cl_event gate = clCreateUserEvent(device.context, nullptr);
  cl_event event = nullptr;
  MUST(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &Device::kCells, nullptr, 1, &gate, &event));
  cl_uint references = 0;
  MUST(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof references, &references, nullptr));
  MUST(clSetUserEventStatus(gate, CL_COMPLETE));
  MUST(clFlush(queue));
  for (cl_int state = CL_QUEUED; state != CL_COMPLETE; usleep(100))
    MUST(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr));
  cl_ulong time = 0;
  const cl_int status = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, nullptr);
  std::printf("event %u %d %d\n", references, status, static_cast<int>(time != 0));
  MUST(clReleaseEvent(event));
  MUST(clReleaseCommandQueue(queue));
}

void transfer(const Device& device) {
  const float seven = 7;
  std::array<float, Device::kCells> host{};
  MUST(clEnqueueFillBuffer(device.queue, device.cells, &seven, 4, 0, 32, 0, nullptr, nullptr));
  MUST(clEnqueueReadBuffer(device.queue, device.cells, CL_TRUE, 0, 64, host.data(), 0, nullptr, nullptr));
  const size_t origin[3] = {};
  const size_t region[3] = {8, 2, 1};
  MUST(clEnqueueWriteBufferRect(device.queue, device.cells, CL_FALSE, origin, origin, region, 64, 0, 8, 0,
                                host.data(), 0, nullptr, nullptr));
  auto* mapped = static_cast<float*>(clEnqueueMapBuffer(device.queue, device.cells, CL_TRUE, CL_MAP_READ, 0,
                                                        128, 0, nullptr, nullptr, nullptr));
  std::printf("cells %f %f %f\n", host[0], host[8], mapped[16]);
  MUST(clEnqueueUnmapMemObject(device.queue, device.cells, mapped, 0, nullptr, nullptr));
  std::printf(
      "refused %d %d\n",
      clEnqueueReadBuffer(device.queue, device.cells, CL_TRUE, 1 << 20, 64, host.data(), 0, nullptr, nullptr),
      clFinish(nullptr));
  MUST(clFinish(device.queue));
}

}  // namespace

int main() {
  const Device device;
  cl_kernel kernel = device.kernel_of(device.build(1), 3);
  for (const cl_ulong flags : {0, CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE}) {
    const cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, flags, 0};
    look_at(device, clCreateCommandQueue(device.context, device.id, flags, nullptr), kernel);
    look_at(device, clCreateCommandQueueWithProperties(device.context, device.id, list, nullptr), kernel);
  }
  look_at(device, clCreateCommandQueueWithProperties(device.context, device.id, nullptr, nullptr), kernel);
  transfer(device);
}
