"‡
*€

TjR
PN
NodeResourcesFit:
8
MostAllocated
cpu

memory
nvidia.com/gpu
w
u
J
web-a
kubernetes.io/hostnameweb-a 
topology.kubernetes.io/zonea'

cpu4

memory16Gi

pods110
w
u
J
web-b
kubernetes.io/hostnameweb-b 
topology.kubernetes.io/zoneb'

cpu4

memory16Gi

pods110
w
u
J
web-c
kubernetes.io/hostnameweb-c 
topology.kubernetes.io/zonec'

cpu4

memory16Gi

pods110
|
z
N
large-a!
kubernetes.io/hostnamelarge-a 
topology.kubernetes.io/zonea(
	
cpu16

memory64Gi

pods110
|
z
N
large-b!
kubernetes.io/hostnamelarge-b 
topology.kubernetes.io/zoneb(
	
cpu16

memory64Gi

pods110
Ø
¨
J
gpu-c
kubernetes.io/hostnamegpu-c 
topology.kubernetes.io/zonec
nvidia.com/gpu
NoSchedule>
	
cpu32

memory128Gi

nvidia.com/gpu4

pods110
√¿

frontendshop´

appfrontendì

appfrontend~
9
servershop/frontend:1.4

cpu500m

memory1GiJA
topology.kubernetes.io/zoneDoNotSchedule"

appfrontend
ú*ô

cacheshopá

appcaches

appcachea
1
cacheshop/cache:7

cpu2

memory24Gi:,*
(
kubernetes.io/hostname

appcache
Ñ:Å

trainshopplj
N
trainershop/recommender:2/
cpu8
memory32Gi
nvidia.com/gpu2B
nvidia.com/gpuExists02