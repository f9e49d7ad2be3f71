// y = a * x + y on the GPU, checked on the CPU.
//
//   gpurun submit saxpy.cu
//
// or, with a build of your own:
//
//   nvcc $(gpurun flags) saxpy.cu -o saxpy
//   gpurun submit ./saxpy

#include <cstdio>
#include <cstdlib>
#include <vector>

// Without this, a program whose kernel never ran goes on to print wrong numbers.
static void check(cudaError_t status, const char* step) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "saxpy: %s: %s\n", step, cudaGetErrorString(status));
    std::exit(EXIT_FAILURE);
  }
}

static float* copy_to_gpu(const std::vector<float>& values) {
  const size_t bytes = values.size() * sizeof(float);
  float* copy = nullptr;
  check(cudaMalloc(&copy, bytes), "allocating");
  check(cudaMemcpy(copy, values.data(), bytes, cudaMemcpyHostToDevice), "copying to the GPU");
  return copy;
}

__global__ void saxpy(int n, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    y[i] = a * x[i] + y[i];
  }
}

int main() {
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0), "finding a GPU");
  std::printf("Device: %s (compute capability %d.%d)\n", device.name, device.major, device.minor);

  // Whole numbers below 2^24 are exact in a float, so the results can be compared with ==.
  const int n = 1 << 20;
  const float a = 2;
  std::vector<float> x(n);
  std::vector<float> y(n);
  for (int i = 0; i < n; ++i) {
    x[i] = i;
    y[i] = n - i;
  }

  float* gpu_x = copy_to_gpu(x);
  float* gpu_y = copy_to_gpu(y);
  const int threads = 256;
  saxpy<<<(n + threads - 1) / threads, threads>>>(n, a, gpu_x, gpu_y);
  check(cudaGetLastError(), "launching the kernel");

  std::vector<float> result(n);
  check(cudaMemcpy(result.data(), gpu_y, n * sizeof(float), cudaMemcpyDeviceToHost),
        "reading the result");
  check(cudaFree(gpu_x), "freeing");
  check(cudaFree(gpu_y), "freeing");

  int correct = 0;
  for (int i = 0; i < n; ++i) {
    correct += result[i] == a * x[i] + y[i];
  }
  std::printf("saxpy: %d of %d results are correct\n", correct, n);
  return correct == n ? EXIT_SUCCESS : EXIT_FAILURE;
}
