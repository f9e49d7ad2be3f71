document.body.append("gpurun");
