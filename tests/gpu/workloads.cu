// Work for profilers to measure. Usage: workloads NAME [COUNT]
#include <cuda_runtime.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#ifdef WITH_LIBRARIES
#include <cublas_v2.h>
#include <cufft.h>
#include <nvtx3/nvToolsExt.h>
#endif

constexpr int k_size = 1 << 22;
constexpr int k_block = 256;

__global__ void tick() {}

__global__ void scale(float* values, float factor, int rounds) {
  float value = values[blockIdx.x * blockDim.x + threadIdx.x];
  for (int round = 0; round < rounds; ++round) {
    value = value * factor + 1;
  }
  values[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

template <class T, int Width>
__global__ void reverse(T* values) {
  __shared__ T tile[Width];
  tile[threadIdx.x] = values[blockIdx.x * Width + threadIdx.x];
  __syncthreads();
  values[blockIdx.x * Width + threadIdx.x] = tile[Width - 1 - threadIdx.x];
}

void check(bool succeeded) {
  if (!succeeded) {
    std::fprintf(stderr, "failed: %s\n", cudaGetErrorString(cudaGetLastError()));
    std::exit(1);
  }
}

float* zeros(size_t count) {
  float* values = nullptr;
  check(cudaMalloc(&values, count * sizeof(float)) == cudaSuccess);
  cudaMemset(values, 0, count * sizeof(float));
  return values;
}

void finish() {
  check(cudaDeviceSynchronize() == cudaSuccess);
}

void launches(int count) {
  tick<<<1, 1>>>();
  finish();
  const auto start = std::chrono::steady_clock::now();
  for (int launch = 1; launch < count; ++launch) {
    tick<<<1, 1>>>();
  }
  finish();
  const std::chrono::nanoseconds time = std::chrono::steady_clock::now() - start;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("{\"loop_ns\": %ld, \"peak_kib\": %ld}\n", time.count(), usage.ru_maxrss);
}

/// Four threads, each with a stream; `rounds` is how much work `scale` does.
void streams(int rounds) {
  const auto work = [rounds] {
    cudaStream_t stream = nullptr;
    cudaStreamCreate(&stream);
    float* host = nullptr;
    cudaMallocHost(&host, k_size * sizeof(float));
    float* values = zeros(k_size);
    for (int step = 0; step < 10; ++step) {
      cudaMemcpyAsync(values, host, k_size * sizeof(float), cudaMemcpyHostToDevice, stream);
      // Small enough for all four to run side by side at full speed.
      scale<<<16, k_block, 0, stream>>>(values, 0.5f, rounds);
      reverse<float, k_block><<<16, k_block, 512, stream>>>(values);
      cudaMemcpyAsync(host, values, k_size * sizeof(float), cudaMemcpyDeviceToHost, stream);
    }
    check(cudaStreamSynchronize(stream) == cudaSuccess);
  };
  std::vector<std::thread> threads;
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back(work);
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
}

void graphs(int count) {
  float* values = zeros(k_size);
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int node = 0; node < 3; ++node) {
    scale<<<k_size / k_block, k_block, 0, stream>>>(values, 0.5f, 1000);
  }
  cudaGraph_t graph = nullptr;
  cudaStreamEndCapture(stream, &graph);
  cudaGraphExec_t launchable = nullptr;
  check(cudaGraphInstantiate(&launchable, graph, 0) == cudaSuccess);
  for (int launch = 0; launch < count; ++launch) {
    cudaGraphLaunch(launchable, stream);
  }
  finish();
}

/// Keeps the GPU busy for `seconds`, with 1 GiB.
void busy(int seconds) {
  float* values = zeros(1 << 28);
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
  while (std::chrono::steady_clock::now() < end) {
    scale<<<k_size / k_block, k_block>>>(values, 0.5f, 20000);
    finish();
  }
}

void crash(int count) {
  launches(count);
  std::abort();
}

/// One child is forked before CUDA starts, and one after, which only exits.
void children(int count) {
  const bool is_child = fork() == 0;
  launches(count);
  if (is_child || fork() == 0) {
    std::exit(0);
  }
  while (wait(nullptr) > 0) {
  }
}

void out_of_bounds(int /*count*/) {
  scale<<<1, k_block>>>(zeros(1), 0.5f, 1);
  cudaDeviceSynchronize();
  std::exit(3);
}

#ifdef WITH_LIBRARIES
void blas(int count) {
  constexpr int side = 2048;
  const float one = 1;
  float* factor = zeros(side * side);
  float* product = zeros(side * side);
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS);
  for (int step = 0; step < count; ++step) {
    check(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &one, factor, side,
                      factor, side, &one, product, side) == CUBLAS_STATUS_SUCCESS);
  }
  finish();
}

void fft(int count) {
  nvtxRangePushA("whole run");
  auto* signal = reinterpret_cast<cufftComplex*>(zeros(size_t{8} * k_size));
  cufftHandle plan = 0;
  check(cufftPlan1d(&plan, 4 * k_size, CUFFT_C2C, 1) == CUFFT_SUCCESS);
  for (int step = 0; step < count; ++step) {
    nvtxRangePushA("transform, \"forward\"");
    check(cufftExecC2C(plan, signal, signal, CUFFT_FORWARD) == CUFFT_SUCCESS);
    finish();
    nvtxRangePop();
  }
  nvtxRangePop();
}
#endif

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void(int)>> workloads = {
      {"launches", launches},
      {"streams", streams},
      {"graphs", graphs},
      {"busy", busy},
      {"crash", crash},
      {"children", children},
      {"out-of-bounds", out_of_bounds},
#ifdef WITH_LIBRARIES
      {"blas", blas},
      {"fft", fft},
#endif
  };
  if (argc < 2 || workloads.count(argv[1]) == 0) {
    std::fprintf(stderr, "usage: workloads NAME [COUNT]\n");
    return 2;
  }
  workloads.at(argv[1])(argc > 2 ? std::atoi(argv[2]) : 1);
}
