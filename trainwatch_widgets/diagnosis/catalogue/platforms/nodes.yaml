# The machines and containers that host the sites. ../common.yaml explains the attributes.

preempted:
  title: The machine was taken away
  rules:
    - name: preempted
      summary: "{Site} was preempted{when}: its machine was taken for other work."
      advice: >-
        Spot and low-priority machines can be taken at any time. Use dedicated ones or a higher priority, above all
        for the server, or resume from a checkpoint.
      seen: a cluster that has preempted nodes while the job waits
      pattern: |
        PreemptionError|(?:job|run|node|pod|task|VM|instance|worker)s? (?:\S+ )?(?:was|were|got|has been|have been|is being) pre-?empted
        Preempted (?:by|in order to)|DUE TO PREEMPTION|PreemptionByScheduler|preempting to accommodate|instances\.preempted|"EventType":\s*"Preempt
        Spot.?(?:Instance|VM|node) (?:was|has been) (?:terminated|interrupted|evicted|reclaimed)|SpotInterrupt(?:ed|ion)\b|imminent node shutdown
      unless: |
        \b(?:if|when|in case|no)\b.{0,40}(?:pre-?empt|spot)|handler|enabled|KV cache
      matches: |
        PreemptionError: Nodes of this job got pre-empted.
        *** JOB 7 ON n1 CANCELLED AT 2026-03-01T12:00:00 DUE TO PREEMPTION ***
        Pod was terminated in response to imminent node shutdown.
      never: |
        Sequence group 7 is preempted by PreemptionMode.RECOMPUTE mode because there is not enough KV cache space.
        A checkpoint is saved in case the job is being preempted
        Spot termination notices are polled every 5 s
    - summary: "{Site} was evicted from its node{when}."
      advice: >-
        `kubectl describe pod` gives the reason. A PodDisruptionBudget holds off a drain, as for an upgrade or a scale-down.
        It does not help if the node had failed or was short of resources.
      standing: consequence
      pattern: |
        EvictionByEvictionAPI|DeletionByTaintManager|(?-i:Evicted): [A-Za-z]|Reason:\s+Evicted|deleting pod for node scale down
      matches: |
        EvictionByEvictionAPI: Eviction API: evicting
        Reason:       Evicted
      never: |
        cache hits: 90, evicted: 12

node-unavailable:
  title: A machine is down
  rules:
    - summary: "The Azure ML cluster of {site} is in a failed state."
      advice: >-
        Its page in the studio gives the reason that it could not be made, often a quota, a VM size that the region lacks,
        or a subnet's rules. Mend that, then delete the cluster and create it again: a failed one does not recover.
      pattern: |
        cluster \S+ is in failed state and thus not ready
      matches: |
        AzureMLCompute cluster gpu is in failed state and thus not ready for runs
      never: |
        The cluster gpu is ready for runs
    - name: node
      summary: "The machine for {site} is not usable."
      advice: >-
        Restart or replace the node. Its page in the portal, `kubectl describe node` or `sinfo -R` gives the reason.
        If every new node is like this, suspect a blocked network or a custom image; if only one, a full disk or its hardware.
      seen: a cluster that has unusable nodes while the job waits
      cleared_by: |
        status is now: NodeReady|Successfully assigned
        <progress>
      pattern: |
        unusable state|nodes? (?:is|are|became|in state) (?:currently )?'?unusable|state: (?:ComputeNodeState\.)?unusable
        NodeNotReady|NodeLost|Node is not ready|stopped posting node status|which was running pod \S+ is unresponsive
        available: (?:\d+ node\(s\) (?:had (?:untolerated )?taint \{node.kubernetes.io/(?:unreachable|not-ready)|were (?:not ready|unschedulable)))
        DUE TO NODE FAILURE|Node failure on|\bNODE_FAIL\b|Required node not available
        uncorrectable ECC error|fallen off the bus|GPU is lost
        (?:compute instance|virtual machine) \S+ is (?:not running|stopped|deallocated)
      unless: |
        Insufficient \S+|\b0 (?:nodes|uncorrectable)
      matches: |
        * state: unusable
        Node gpu-2 status is now: NodeNotReady
        0/1 nodes are available: 1 node(s) were unschedulable.
        *** JOB 7 ON n1 CANCELLED AT 2026-03-01T12:00:00 DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS ***
        NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.
        The compute instance gpu is not running.
      never: |
        "unusableNodeCount": 0,
        fl-master-0   1/2   NotReady   0   5m
        0/4 nodes are available: 1 node(s) were unschedulable, 3 Insufficient cpu.
    - name: cluster
      summary: "The cluster for {site} cannot be reached."
      advice: >-
        Check that the cluster is running (`az aks start`), and that its Arc agents and the Azure ML extension are
        healthy (`kubectl get pods -n azureml`).
      seen: an attached cluster that is stopped or offline
      pattern: |
        Kubernetes cluster is not reachable|Failed to connect to Kubernetes cluster
      matches: |
        The Kubernetes cluster is not reachable.
      never: |
        Connecting to the Kubernetes cluster
    - summary: "Slurm's controller does not answer {site}."
      advice: >-
        `scontrol ping` shows whether it is back. If not, the cluster's administrator must start slurmctld, or check its
        address in slurm.conf.
      standing: consequence
      pattern: |
        error: .*Unable to contact slurm controller
      matches: |
        srun: error: Unable to allocate resources: Unable to contact slurm controller (connect failure)
      never: |
        Slurmctld(primary) at head is UP
    - summary: "The start task of an Azure Batch node failed, so no task of {site} can run there."
      advice: >-
        Read the start task's stderr.txt and stdout.txt among the node's files. Correct the pool's start task, then reboot or
        reimage the node to run it again.
      standing: hint
      pattern: |
        <start>Start task failed|state["':= ]+(?:ComputeNodeState\.)?start_?task_?failed
      unless: |
        waiting for
      matches: |
        * state: start_task_failed
      never: |
        waiting for all nodes in pool gpu to reach one of: <ComputeNodeState.start_task_failed: 'starttaskfailed'>
        * start_task_failed: 0
    - name: vm
      summary: "{Site} waits for the VM {compute}, which is {state}."
      advice: Start it with `az vm start --resource-group GROUP --name VM`.
      seen: an attached VM that is not running
    - name: instance
      summary: "{Site} waits for the compute instance {compute}, which is {state}."
      advice: Start it from the Jobs tab, or with `job.restart(site)`.
      seen: a compute instance that is not running
    - summary: "The pool could not get its machines."
      advice: >-
        The pool's resize errors give the reason: `az batch pool show --query resizeErrors`. Usually the region has no machines
        of that size, or a quota is used up. Choose another size or region. An old error stays until the pool is resized again.
      pattern: |
        pool \S+ has resize errors
      matches: |
        Azure Batch pool 'ward' has resize errors
      never: |
        pool ward has no resize errors
    - summary: "The node of {site} accepted its pod and then could not give it its devices."
      advice: >-
        Its device plugin and the scheduler disagree, as after a reboot or with a failed GPU. Check `nvidia-smi` on the node,
        restart or update the device plugin's pod there, and delete the failed pod.
      pattern: |
        UnexpectedAdmissionError|Allocate failed due to
      matches: |
        Warning  UnexpectedAdmissionError  2s  kubelet  Allocate failed due to no healthy devices present
      never: |
        Allocated resources: cpu 2
    - summary: "Azure could not allocate the machines for {site}."
      advice: >-
        The pool has fewer nodes than it asked for. If the subnet has no free addresses, use a larger one. Otherwise the
        region has no machines of that size just now: try later, another size or region, or dedicated nodes in place of
        spot ones.
      patience: 120
      pattern: |
        Code\W{1,4}(?:(?:Overconstrained)?(?:Zonal)?Allocation(?:Failed|TimedOut|Request)|SkuNotAvailable|SubnetIsFull)
      matches: |
        "code": "AllocationFailed",
      never: |
        allocationState: steady

resources-unavailable:
  rules:
    - summary: "No node accepts the pod of {site}, because of taints, selectors or affinity."
      advice: >-
        Compare the pod's `nodeSelector`, affinity and `tolerations` with the labels and taints in `kubectl describe nodes`.
        GPU and spot nodes usually have a taint. If the right pool has no nodes, check that it may scale up.
      severity: warning
      patience: 120
      cleared_by: |
        Successfully assigned|Started container
        <progress>
      pattern: |
        0/\d+ nodes are available: .*(?:had (?:untolerated )?taint|didn't match (?:Pod's node affinity|node selector|pod (?:anti-)?affinity))
      unless: |
        Insufficient|Too many pods|free ports
      matches: |
        0/2 nodes are available: 2 node(s) had untolerated taint {sku: gpu}.
        0/3 nodes are available: 3 node(s) didn't match Pod's node affinity/selector.
      never: |
        0/3 nodes are available: 1 node(s) had untolerated taint {sku: gpu}, 2 Insufficient cpu.

gpu-mismatch:
  rules:
    - summary: "The container runtime could not give {site} its GPUs."
      advice: >-
        Run `nvidia-smi` on the host. If it fails, install the driver or restart the machine. If it works, install or
        update the NVIDIA Container Toolkit, run `nvidia-ctk runtime configure --runtime=docker`, and restart Docker. On
        Linux, use Docker Engine, and not the snap or Docker Desktop.
      pattern: |
        nvidia-container-cli(?:\.real)?: (?:initialization|detection|mount|device|container|ldcache) error
        unknown (?:or invalid )?runtime (?:name:|specified) nvidia|no runtime for \\?"nvidia\\?" is configured|unresolvable CDI devices
      matches: |
        nvidia-container-cli: initialization error: nvml error: driver not loaded: unknown.
        docker: Error response from daemon: unknown or invalid runtime name: nvidia.
      never: |
        Runtimes: nvidia runc
    - summary: "The container of {site} has no access to its GPUs{when}."
      advice: >-
        If it had them before, `systemctl daemon-reload` on the host probably took them away: recreate the container, and pass
        the GPUs by CDI to prevent it. If it never had, check `no-cgroups` in /etc/nvidia-container-runtime/config.toml.
      pattern: |
        Failed to initialize NVML: Unknown Error
      matches: |
        Failed to initialize NVML: Unknown Error
      never: |
        UserWarning: Can't initialize NVML

process-killed:
  rules:
    - summary: "Kubernetes restarted the container of {site}{when}, as it failed its health probe."
      advice: >-
        A process that is busy loading or training may answer too late. Raise the probe's `timeoutSeconds` and
        `failureThreshold`, or remove it. If it never passed, check its port and command.
      pattern: |
        failed (?:liveness|startup) probe, will be restarted
      matches: |
        Killing: Container fl failed liveness probe, will be restarted
      never: |
        Readiness probe failed: connection refused
    - summary: "Azure Batch stopped {site} before it was done."
      advice: >-
        Either it reached its `maxWallClockTime`, or someone terminated the task. If it ran for just as long as that
        limit, raise it in the task's constraints.
      pattern: |
        \bTaskEnded: \w
      matches: |
        TaskEnded: It was ended on request
      never: |
        on_task_ended: saving the model
    - summary: "The Slurm job of {site} was cancelled{when}."
      advice: >-
        `sacct -j JOB -o State%30` shows the ID of the user who cancelled it. If nobody meant to, look for a script that calls
        `scancel`, or ask the administrator.
      standing: hint
      pattern: |
        \*\*\* JOB \d+ ON \S+ CANCELLED AT \S+ \*\*\*
      matches: |
        slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-03-01T12:00:00 ***
      never: |
        slurmstepd: error: *** STEP 7.1 ON n1 CANCELLED AT 2026-03-01T12:00:00 ***

container-fails:
  title: A container or its command does not get going
  rules:
    - summary: "The command of {site} is not in a form that its machine can run."
      advice: >-
        An image that was built for another processor, as on an Apple laptop, needs `docker build --platform linux/amd64`.
        If the command is a script, its first line must be a `#!` line.
      pattern: |
        (?:exec \S+|process caused):? "?exec format error|cannot execute binary file
      matches: |
        exec /usr/bin/python3: exec format error
        standard_init_linux.go:228: exec user process caused: exec format error
      never: |
        modprobe: ERROR: could not insert 'nvidia_peermem': Exec format error
    - summary: "A script of {site} has Windows line endings."
      advice: Convert it with `dos2unix`, and keep it so with `*.sh text eol=lf` in .gitattributes.
      pattern: |
        \^M: bad interpreter|\$'\\r': command not found|env: .(?:ba)?sh\\r.: No such file|script contains DOS line breaks
      matches: |
        /bin/sh: ./start.sh: /bin/bash^M: bad interpreter: No such file or directory
        start.sh: line 2: $'\r': command not found
      never: |
        dos2unix: converting file start.sh to Unix format...
    - summary: "{Site} asks for a container, and its pool cannot run one."
      advice: >-
        Create a pool that has a `containerConfiguration` and an image with a container runtime, or take
        `containerSettings` out of the task.
      pattern: |
        ContainerPoolNotSupported
      matches: |
        ContainerPoolNotSupported: this node has no container runtime
      never: |
        Creating a container pool
    - summary: "The command of {site} was not found, or may not be run."
      advice: >-
        Check that it is in the image or on the node, is on the PATH, and is executable. Give the program and each argument
        apart, or wrap the line in `/bin/sh -c`. A script also fails so if its `#!` line is wrong or ends as on Windows.
      pattern: |
        exec: \\*"[^"]+": (?:executable file not found|permission denied|stat .*no such file)
        <start>exec \S+: (?:no such file or directory|permission denied)|exec user process caused:? "?(?:no such file|permission denied)
        error: execve\(\): |CommandProgramNotFound
      unless: |
        OCI runtime exec failed
      matches: |
        unable to start container process: exec: "python": executable file not found in $PATH: unknown
        exec /app/start.sh: no such file or directory
        slurmstepd: error: execve(): python: No such file or directory
      never: |
        + exec python3 fit.py
        OCI runtime exec failed: exec failed: exec: "bash": executable file not found in $PATH: unknown
    - summary: "The shell of {site} did not find the command {program}."
      advice: >-
        Install it in the image or on the node, or give its full path. A job's shell does not read your .bashrc, so
        activate the environment or load the module in the script itself. Azure ML needs conda in the image to build from
        a conda file; for a finished image, give none (`user_managed_dependencies` in SDK v1).
      standing: hint
      pattern: |
        sh: (?:(?:line )?\d+: )?(?P<program>(?:python|pip)[\d.]*|conda|torchrun|nvflare|mpirun|accelerate|deepspeed): (?:command )?not found
      matches: |
        /bin/bash: line 1: torchrun: command not found
        /bin/sh: 1: python: not found
      never: |
        /bin/sh: 1: nvidia-smi: not found
    - summary: "{Site} cannot talk to Docker."
      advice: >-
        Check that Docker is installed and running on that machine (`systemctl status docker`). If permission is denied, add
        the job's user to the group `docker`, and log in again.
      pattern: |
        Cannot connect to the Docker daemon|permission denied while trying to connect to the Docker|Error while fetching server API version
      matches: |
        Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?
      never: |
        Sending build context to Docker daemon  60.93kB
    - summary: "The node could not set up the pod of {site}."
      advice: >-
        This is usually the node's network plugin, or a subnet with no free address, and not the job. `kubectl describe pod`
        has the reason; check the network plugin's pod on that node.
      patience: 120
      cleared_by: |
        AttachVolume.Attach succeeded|Started container
        <progress>
      pattern: |
        FailedCreatePodSandBox|Failed (?:to )?create pod sandbox
      matches: |
        FailedCreatePodSandBox: Failed to create pod sandbox: failed to setup network for sandbox "0a"
      never: |
        Pod sandbox changed, it will be killed and re-created.
    - summary: "The container of {site} may not run as root, and its image names no other UID."
      advice: >-
        Set `runAsUser` to a number other than 0 in its `securityContext`, or build the image with a numeric USER. If it
        needs root, take out `runAsNonRoot`.
      pattern: |
        container has runAsNonRoot and image
      matches: |
        Error: container has runAsNonRoot and image will run as root
      never: |
        runAsNonRoot: true
    - summary: "Azure Batch could not create the container of {site}."
      advice: >-
        The failure's details give Docker's own words. Check the task's `containerRunOptions` and image name, and that the
        pool was made for containers. After a timeout, the node was probably still pulling: list the image in the pool's
        `containerImageNames`, and let the task retry.
      pattern: |
        ContainerInvalidSettings
      matches: |
        "code": "ContainerInvalidSettings",
      never: |
        "containerSettings": {
    - summary: "The container of {site} cannot be started."
      advice: >-
        Check that the Secrets, ConfigMaps and volumes that it names exist, that its command is in the image, and that its
        user and run options are allowed.
      pattern: |
        CreateContainer(?:Config)?Error|RunContainerError|\bStartError\b|ContainerCannotRun
      matches: |
        CreateContainerConfigError: secret "kit" not found
      never: |
        Reason: ContainerCreating
    - summary: "The container runtime could not start the container of {site}."
      advice: >-
        The end of the message gives the reason. Check that each mount's source exists and is of the same kind, file or folder,
        as its target, and that the user and working folder exist in the image.
      standing: hint
      pattern: |
        OCI runtime create failed|invalid mount config for type
      matches: |
        docker: Error response from daemon: OCI runtime create failed: error mounting "/kit" to rootfs: not a directory
      never: |
        Default Runtime: runc
    - summary: "The container of {site} keeps ending and being restarted."
      advice: >-
        `kubectl logs --previous` shows how it last ended. If it ended without an error, its command returns at once, as
        NVFlare's start.sh does: run the process in the foreground.
      standing: hint
      pattern: |
        CrashLoopBackOff
      matches: |
        CrashLoopBackOff: back-off 5m0s restarting failed container
      never: |
        backoffLimit: 6
    - summary: "The container of {site} is not running."
      advice: >-
        It has ended already, often at its very start. `docker logs` with its name shows why, and `docker inspect` its exit code
        and whether it ran out of memory.
      standing: hint
      pattern: |
        response from daemon: container \S+ is not running
      matches: |
        Error response from daemon: container 7a1b is not running
      never: |
        Container ward-7 is running
    - summary: "Docker refused a command{at}: {reason}"
      advice: >-
        If the message quotes an argument, check it as the shell expanded it, as an empty variable leaves a gap. If it names a
        file of Docker's own, check that disk's free space with `docker system df`, and restart Docker.
      standing: hint
      vague: true
      unless: |
        No such (?:container|image|network|volume)|not found$
      pattern: |
        Error response from daemon: (?P<reason>.+)
      matches: |
        docker: Error response from daemon: invalid volume specification: ':/src'.
      never: |
        Error response from daemon: No such container: ward-7
    - summary: "Azure Batch could not launch the command of {site}."
      advice: >-
        Batch runs a command with no shell, so wrap it in `/bin/bash -c`, and check that the program is there and
        executable for the task's user. If the same command has worked before, the node is at fault, as with a full disk:
        reboot or replace it.
      pattern: |
        CommandLaunchFailed
      matches: |
        "code": "CommandLaunchFailed",
      never: |
        The command was launched
    - summary: "The shell of {site} could not activate its conda environment."
      advice: >-
        A job's shell does not read your .bashrc. Use `conda run -n NAME`, or `source` conda's `etc/profile.d/conda.sh`
        first, or put the environment's `bin` folder on the PATH. Check too that an environment of that name exists there.
      standing: consequence
      pattern: |
        Run 'conda init' before 'conda activate'|not been properly configured to use 'conda activate'|EnvironmentNameNotFound|EnvironmentLocationNotFound
      matches: |
        CondaError: Run 'conda init' before 'conda activate'
      never: |
        To activate this environment, use conda activate fl
    - summary: "The pipeline could not collect the outputs of {site}."
      advice: >-
        Check that the step wrote each output to the path that it declares, and that the artifact store can be reached
        with its credentials. `No such container` or a missing Docker socket means that Argo's Docker executor runs on a
        node without Docker: use the emissary executor.
      standing: hint
      pattern: |
        with this message: .*failed to save outputs
      matches: |
        This step is in Error state with this message: failed to save outputs: path /tmp/model does not exist
      never: |
        Saving the outputs

still-queued:
  title: The job is still queued
  rules:
    - name: queued
      summary: "The job has been queued for {waited}, and nothing says why."
      advice: >-
        Check that enough sites are connected, that the server is not at its `max_jobs`, and that its scheduler logs
        tries for this job.
      severity: warning
      patience: 1200
      seen: two minutes in the queue, which is only a note until twenty
    - name: host-queued
      summary: "{Site} has been queued for {waited}.{detail}"
      advice: >-
        Check whether another job holds the compute, whether the VM is started or the cluster connected, whether a node
        is unusable, and whether the quota allows one more.
      severity: warning
      patience: 1200
      seen: the same for a platform's job, if no rule fits what the platform says of it

tls-handshake:
  rules:
    - summary: "{Site} could not verify the certificate of a web server{when}."
      advice: >-
        The machine does not trust that server's certificate. Mostly a company's proxy inspects TLS, or the image has no
        current certificates. Install `ca-certificates` and upgrade `certifi`, and name the proxy's certificate in
        SSL_CERT_FILE and REQUESTS_CA_BUNDLE. Or download the file elsewhere and copy it there.
      pattern: |
        (?:URLError: <urlopen error|Error.*HTTPSConnectionPool\(host=\S+ port=443\)).*CERTIFICATE_VERIFY_FAILED
      unless: |
        <optional>
      matches: |
        urllib.error.URLError: <urlopen error [SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed>
      never: |
        Handshake failed with fatal error SSL_ERROR_SSL: CERTIFICATE_VERIFY_FAILED
